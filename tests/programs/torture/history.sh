#!/bin/bash
# history.sh FOLDER COMMITS: gives a copy of FOLDER a history in git, and works on that.
set -euo pipefail
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.invalid,DATE='2020-01-01T00:00Z'}

rm -rf origin copy
cp -r "$1" origin
cd origin
git init -q -b main
printf '#!/bin/sh\necho hook\n' >.git/hooks/pre-commit
chmod +x .git/hooks/pre-commit
git add -A
git commit -qm first
git branch side
for ((i = 0; i < $2; i++)); do
    git ls-files '*.c' | sed -n "$((i + 1))~7p" | xargs sed -i "1i /* change $i */"
    git commit -qam "change $i"
done
git switch -q side
echo side >side
git add side
git commit -qm side
git rebase -q main
git -c pack.threads=4 gc -q --aggressive
git clone -q --no-local . ../copy
cd ../copy
git fsck --strict
git log --stat -p | cksum
git grep --threads=4 -c static | cksum
git archive --format=tar.gz HEAD | cksum
git bisect start HEAD "HEAD~$(($2 + 1))"
git bisect run sh -c '! git grep -q "change 1 "' | grep 'first bad'
