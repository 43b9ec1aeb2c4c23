#!/bin/bash
# What a shell does with signals, jobs, pipes, limits and its environment. The argument is how often.
spin() { for ((n = 0; n < 5000; n++)); do :; done; }

traps() (
    trap 'echo caught USR1' USR1
    trap 'echo leaves with $?' EXIT
    trap 'echo failed with $?' ERR
    kill -USR1 $BASHPID
    spin
    (exit 7)
    trap '' TERM
    grep -E '^Sig(Ign|Blk)' /proc/self/status
)

jobs_stop_and_go() {
    set -m
    while :; do :; done &
    kill -STOP %%
    until grep -q 'State:.T' "/proc/$!/status"; do :; done
    bg %% >/dev/null
    kill -TERM %%
    while kill -0 $!; do sleep 0.01; done
    echo stopped, continued and killed
    { spin; exit 5; } &
    wait $!
    echo "ended $?"
    set +m
} 2>/dev/null

pipes() {
    yes | head -n 50000 | sort | uniq -c
    echo "${PIPESTATUS[*]}"
    diff <(seq 1 20000) <(seq 2 20001)
    seq 8 | xargs -P 4 -n 1 expr 1 + | sort
    coproc cat
    local pid=$COPROC_PID input=${COPROC[1]}
    echo there and back >&"$input"
    head -n 1 <&"${COPROC[0]}"
    exec {input}>&-
    wait "$pid"
    timeout 0.05 sh -c 'while :; do :; done'
    echo "timed out $?"
}

limits() {
    local limit
    for limit in '-n 4' '-s 64' '-v 4000' '-v 70000' '-d 1000' '-d 20000' '-l 0' '-i 2000' '-u 1' '-q 0'; do
        # shellcheck disable=SC2086  # an option and its value
        (ulimit $limit && spin && exec seq 2)
        echo "$limit gives $?"
    done
    (ulimit -f 1 && exec head -c 5000 /dev/zero >large)
    echo "too large $?"
} 2>&1

environments() {
    env -i env
    env -i A=1 bash -c 'exec env -u PWD' | sort
    (exec -a other -c bash -c 'echo $0; compgen -e')
    env | sort | cksum
    (exec 3<&0 0<&- 9>&1 && ls /proc/self/fd)
    setsid -w nice nohup sh -c 'exit 4'
    echo "apart $?"
    no-such-command
    /etc/passwd
    echo "refused $?"
}

for ((round = $1; round > 0; round--)); do
    traps
    jobs_stop_and_go
    pipes
    limits | sed -E 's/ +[0-9]+ (File size)/ \1/'
    environments
done
exec sh -c 'exit 9'
