"""The man pages, as mandoc reads them, and the completions, in real shells."""

import os
import pty
import re
import select

import pytest
from support import TIMEOUT_S, execute, need, need_file, start, succeed

FLAG = r"(?<![\w-])--?[A-Za-z][\w-]*"
FORMATS = ["html", "json", "text"]


def page_text(prefix, name):
    [path] = prefix.glob(f"share/man/man?/{name}.?")
    return re.sub(".\b", "", succeed([need("mandoc"), "-Tascii", "-Owidth=999", path]))


def commands_of(sonde):
    return re.findall(r"(?m)^  (\w+) ", succeed([sonde.path, "--help"]))


def help_of(*command):
    has_topics = str(command[-1]).endswith(("run", "sample"))
    return succeed([*command, "--help=all" if has_topics else "--help"])


def test_mandoc_finds_no_fault(prefix):
    result = execute([need("mandoc"), "-Tlint", "-Wwarning", *prefix.glob("share/man/*/*")])

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_each_command_has_a_page_with_all_of_its_help(sonde, prefix):
    pages = {f"sonde-{name}": [sonde.path, name] for name in commands_of(sonde)}
    assert all(f"{name}(1)" in page_text(prefix, "sonde") for name in pages)
    pages |= {path.name: [path] for path in prefix.glob("bin/rocprof*")}

    assert {"sonde-run", "sonde-doctor", "rocprof-sys-run", "rocprofv3"} <= set(pages)
    for name, command in pages.items():
        page = "".join(page_text(prefix, name).lower().split())
        for line in help_of(*command).lower().splitlines():
            said = re.sub(r"^.*usage:|^\[(.*)\]$|:$", r"\1", line)
            assert "".join(said.split()) in page, name


def test_each_setting_is_in_its_page(sonde, prefix):
    listed = succeed([sonde.path, "avail", "--advanced", "--brief", "--csv"])
    page = page_text(prefix, "sonde-settings")

    assert sorted(re.findall(r"(?m)^ {7}(SONDE_\w+)$", page)) == sorted(
        re.findall(r"SONDE_\w+", listed)
    )
    assert re.search(r"SONDE_USE_PID\n.*\n *Default: false\n.*rocprof-sys: true\n", page)


def complete_in_terminal(command, setup, lines):
    """Types each line, ^G to insert all that is offered, and ^T to print the words and END."""
    ours, theirs = pty.openpty()
    shell = start(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def answer(typed):
        os.write(ours, typed.encode())
        text = b""
        while b"<END>" not in text:
            assert select.select([ours], [], [], TIMEOUT_S)[0], text
            text += os.read(ours, 65536)
        return text.decode()

    try:
        answer(f"{setup}; printf '<%s>' END\n")
        return [
            re.findall("<<(.*?)>>", answer(f"{line}\x07\x14"))[line.count(" ") :] for line in lines
        ]
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)


def in_bash(prefix, lines):
    setup = (
        f"source {need_file('/usr/share/bash-completion/bash_completion')}"
        f"; XDG_DATA_DIRS={prefix}/share; complete -W 'north south' theirs"
        "; offer() { printf '<<%s>>' $READLINE_LINE; printf '<%s>' END; READLINE_LINE=; }"
        """; bind -x '"\\C-t": offer'; bind '"\\C-g": insert-completions'"""
    )
    return complete_in_terminal([need("bash"), "--norc", "-i"], setup, lines)


def in_zsh(prefix, lines):
    setup = (
        f"fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD"
        "; compdef 'compadd north south' theirs; bindkey -e"
        "; zle -C every complete-word _generic; bindkey '^g' every"
        "; zstyle ':completion:every:*' completer _all_matches _complete"
        "; zstyle ':completion:every:*' insert true"
        "; offer() { printf '<<%s>>' $=BUFFER; printf '<%s>' END; BUFFER= }"
        "; zle -N offer; bindkey '^t' offer"
    )
    return complete_in_terminal([need("zsh"), "-f", "-i"], setup, lines)


def in_fish(prefix, lines):
    script = (
        f"set fish_complete_path {prefix}/share/fish/vendor_completions.d"
        "; complete -c theirs -f -a 'north south'"
        "; for line in $argv; complete -C $line; echo END; end"
    )
    result = execute([need("fish"), "--no-config", "-c", script, *lines])
    assert result.stderr == ""
    return [re.findall(r"(?m)^[^\t\n]+", part) for part in result.stdout.split("END\n")[:-1]]


@pytest.mark.parametrize("shell", [in_bash, in_zsh, in_fish])
def test_a_shell_completes(sonde, prefix, scratch, monkeypatch, shell):
    (scratch / "zebra.cfg").touch()
    (scratch / "zoo").mkdir()
    (scratch / "bin").mkdir()
    (scratch / "bin/theirs").touch(0o755)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{scratch}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("TERM", "xterm")
    cases = {
        "sonde d": ["diff", "doctor"],
        "sonde run --sampling-fr": ["--sampling-freq"],
        "sonde python --sampling-fr": ["--sampling-freq"],
        "sonde report --format ": FORMATS,
        "sonde report --format=js": ["--format=json"],
        "sonde report --view bot": ["bottom-up"],
        "sonde run --preset trace-h": ["trace-hpc", "trace-hw-counters"],
        "sonde run --output-format json,ht": ["json,html"],
        "sonde run --parallel=kok": ["--parallel=kokkos"],
        "sonde run --mode c": ["causal", "coverage"],
        "sonde causal --mode l": ["line"],
        "sonde instrument --visibility d": ["default"],
        "sonde stat -g FLOPS_": ["FLOPS_DP", "FLOPS_HP", "FLOPS_SP"],
        "sonde run -c z": ["zebra.cfg", "zoo"],
        "sonde run -o z": ["zoo"],
        "sonde run --cpu -- thei": ["theirs"],
        "sonde run --mode=trace -- theirs no": ["north"],
        "sonde python -- ze": ["zebra.cfg"],
        "rocprof-sys-run --sampling-fr": ["--sampling-freq"],
        "rocprof-sys-python-3.12 --built": ["--builtin"],
        "rocprofv3 --pmc A -- theirs so": ["south"],
    }
    for name in ("report", "stat", "counters", "avail"):
        options = re.findall(r"(?m)^  (-.*?)(?:  |$)", help_of(sonde.path, name))
        flags = re.findall(FLAG, " ".join([*options, "--help"]))
        cases[f"sonde {name} --"] = sorted(flag for flag in flags if flag.startswith("--"))

    offers = [
        sorted({word.rstrip("/") for word in words} - {"--"})
        for words in shell(prefix, list(cases))
    ]
    assert dict(zip(cases, offers)) == cases
