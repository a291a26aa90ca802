"""Shell completion. It never connects to a host."""

import click
from click.shell_completion import CompletionItem, get_completion_class

from nictune.app.workflows.host.targets import known_targets
from nictune.backends.demos import list_demos


def complete_target(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    user, at, name = typed.rpartition("@")
    found = [
        CompletionItem(f"{user}{at}{target}", help=about)
        for target, about in known_targets(context.params.get("ssh_config")).items()
        if target.startswith(name)
    ]
    return found or [CompletionItem(typed, type="file")]


def complete_demo(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    demos = list_demos()
    return [CompletionItem(name, help=demos[name]) for name in demos if name.startswith(typed)]


# bash breaks words at a colon and at @, so that `demo:ai` would arrive as three.
_BASH = """_nictune() {
    local words line=${COMP_LINE:0:COMP_POINT} kind value
    read -ra words <<< "$line"
    [[ $line = *' ' ]] && words+=('')
    local last=${words[${#words[@]}-1]} stays=
    [[ $last = *@* && $COMP_WORDBREAKS = *@* ]] && stays=${last%@*}
    [[ $last = *:* && $COMP_WORDBREAKS = *:* ]] && stays=${last%:*}:
    COMPREPLY=()
    while IFS=, read -r kind value; do
        [[ $kind = plain ]] && COMPREPLY+=("${value#"$stays"}")
    done < <(COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) _NICTUNE_COMPLETE=bash_complete "$1")
}
complete -o default -F _nictune nictune"""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands and targets."""
    completer = get_completion_class(shell)
    assert completer
    root = context.find_root().command
    click.echo(_BASH if shell == "bash" else completer(root, {}, "nictune", "_NICTUNE_COMPLETE").source())
