# shellcheck shell=bash
# Completions for berm. Where they offer nothing, bash offers files.

_berm() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} choices=
  COMPREPLY=()
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD-1} " == *" -- "* ]]; then
    return # the confined command's own words
  elif ((COMP_CWORD == 1)); then
    choices="{commands} --help --version"
  elif [[ $word == -* ]]; then
    case $command in
      '{command}') choices="{options}" ;;
    esac
  else
    case $command:$before in
      *:--profile | profiles:show) choices=$("${COMP_WORDS[0]}" profiles 2>/dev/null | cut -d' ' -f1) ;;
      *:--backend) choices="{backends}" ;;
      *:--network) choices="none listed ask public" ;;
      why:why) choices="read write host" ;;
      keys:keys) choices="add revoke storage purge" ;;
      profiles:profiles) choices="show write" ;;
      run:run | run:-- | learn:learn | learn:-- | exec:--)
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
        ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _berm berm
