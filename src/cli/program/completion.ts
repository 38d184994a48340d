import { Argument, type Command } from "commander";
import { write } from "../terminal/print.js";

// Each asks `errand __complete`, whose last line is 4 if the answer is complete and 0 if file names should be offered.
const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_errand() {
  local lines
  IFS=$'\\n' read -r -d '' -a lines < <(errand __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=()
  local line
  for line in "\${lines[@]}"; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done
  if [[ \${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _errand errand
`,
  zsh: `#compdef errand
_errand() {
  local -a lines choices
  lines=("\${(@f)$(errand __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ \${lines[-1]} == :0 ]]; then _files; return; fi
  choices=("\${(@)\${(@)lines[1,-2]//:/\\\\:}//$'\\t'/:}")
  if [[ \${lines[-1]} == :6 ]]; then _describe errand choices -S ''; else _describe errand choices; fi
}
if [[ \${funcstack[1]} == _errand ]]; then _errand "$@"; else compdef _errand errand; fi
`,
  fish: `function __errand_complete
    set -l word (commandline -ct)
    set -l lines (errand __complete (commandline -opc)[2..] "$word" 2>/dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$word"
    else
        string match -v ':*' -- $lines
    end
end
complete -c errand -f -a '(__errand_complete)'
`,
};

export function registerCompletion(program: Command): void {
  program
    .command("completion")
    .description("Print a shell's completion script")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      "\nTo use it, put this in ~/.bashrc or ~/.zshrc:\n  source <(errand completion bash)  # or zsh",
    )
    .action((shell: string) => write(SCRIPTS[shell] ?? ""));

  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .helpOption(false)
    .allowUnknownOption()
    .action(async (words: string[]) => (await import("../commands/complete.js")).complete(program, words));
}
