#compdef berm

local dashes=${words[(i)--]}
if (( dashes < CURRENT )) && [[ $words[2] == (run|learn|exec) ]]; then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
elif (( CURRENT == 2 )); then
  compadd -- {commands} --help --version
elif [[ $PREFIX == -* ]]; then
  case $words[2] in
    {command}) compadd -- {options} ;;
  esac
else
  case $words[2]:$words[CURRENT-1] in
    *:--profile | profiles:show) compadd -- ${${(f)"$($words[1] profiles 2>/dev/null)"}%% *} ;;
    *:--backend) compadd {backends} ;;
    *:--network) compadd none listed ask public ;;
    why:why) compadd read write host ;;
    keys:keys) compadd add revoke storage purge ;;
    profiles:profiles) compadd show write ;;
    run:run | learn:learn) _command_names -e ;;
    *) _files ;;
  esac
fi
