# Completion of hostwave for fish. Where hostwave offers nothing, file names are completed.
function __hostwave_complete
    set -l typed (commandline -opc)
    set -l current (commandline -ct)
    set -l found (hostwave completion words -- $typed[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c hostwave -f -a '(__hostwave_complete)'
