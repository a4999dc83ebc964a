# Completions for berm.

# Takes a pattern for the command and the word before the cursor, as in run:--profile.
function __berm_at
    set -l words (commandline -opc)
    not contains -- -- $words; and string match -qr -- "^(?:$argv[1])\$" "$words[2]:$words[-1]"
end

function __berm_option
    __berm_at "$argv[1]:.*"; and string match -q -- '-*' (commandline -ct)
end

complete -c berm -f -n '__berm_at ":.*"' -a '{commands} --help --version'
complete -c berm -f -n '__berm_option {command}' -a '{options}'
complete -c berm -f -n '__berm_at ".*:--profile|profiles:show"' -a '(berm profiles 2>/dev/null | string replace -r " +" \t)'
complete -c berm -f -n '__berm_at ".*:--backend"' -a '{backends}'
complete -c berm -f -n '__berm_at ".*:--network"' -a 'none listed ask public'
complete -c berm -f -n '__berm_at why:why' -a 'read write host'
complete -c berm -f -n '__berm_at keys:keys' -a 'add revoke storage purge'
complete -c berm -f -n '__berm_at profiles:profiles' -a 'show write'
complete -c berm -f -n '__berm_at "run:run|learn:learn"' -a '(__fish_complete_command)'
