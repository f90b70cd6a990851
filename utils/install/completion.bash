# shellcheck shell=bash
# Bash completion for gopt, gopt-run and gopt-engine. It asks the program for its flags and their
# values, so it knows those of any version.

# Offers the words $1 for the last item of a list such as `cse,dc`.
_gopt_words() {
    local item=${value##*,}
    mapfile -t COMPREPLY < <(compgen -P "${value%"$item"}" -W "$1" -- "$item")
}

# Offers folders, and the files that have one of the extensions given.
_gopt_files() {
    local extension
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(
        compgen -d -- "$value"
        for extension; do compgen -f -X "!*.$extension" -- "$value"; done
    )
}

# The first words of the lines that the flags given print.
_gopt_listed() {
    local flag
    for flag; do "$program" "$flag" 2>/dev/null; done | cut -d' ' -f1
}

# The items of the line of help that starts with `$1:`.
_gopt_line() {
    sed -n "/^$1: /{s///; s/,//g; p}" <<<"$help"
}

_gopt_value() {
    local row choices='(([a-z0-9]+, )+[a-z0-9]+) or ([a-z0-9]+)'
    row=$(grep -E -- "^  $1\[?=" <<<"$help" | sed 's/\[:[A-Z]*\]//g')
    case $row in
    '  -o='*) _gopt_files gopt onnx o gir ll s ptx ;;
    '  -report['*) _gopt_files html json ;;
    '  -rules='* | '  -check-rules['*) _gopt_files rules ;;
    '  -against='*) _gopt_files gopt ;;
    '  -target='*) _gopt_words "$(_gopt_line Targets)" ;;
    '  -host='*) _gopt_words "$(_gopt_line Targets | sed 's/sm_[^ ]*//g')" ;;
    '  -enable='*) _gopt_words "$("$program" -list-rules | awk '$3 == "approx" { print $1 }')" ;;
    '  -disable='* | '  -Rpass'*) _gopt_words "$(_gopt_listed -list-passes -list-rules)" ;;
    '  -passes['* | *=PASS*) _gopt_words "$(_gopt_listed -list-passes)" ;;
    *=KIND*) _gopt_words "$(_gopt_line Kinds) all" ;;
    *=DIR*) _gopt_files ;;
    *=LIB*) _gopt_files so ;;
    *=KEY.pub*) _gopt_files pub ;;
    *=FILE.npy*) _gopt_files npy ;;
    *=FILE.json*) _gopt_files json ;;
    *=FILE*) compopt -o default 2>/dev/null ;;
    *) [[ $row =~ $choices ]] && _gopt_words "${BASH_REMATCH[1]//,/} ${BASH_REMATCH[3]}" ;;
    esac
}

# A flag that needs a value is offered with its `=`.
_gopt_flags() {
    local dash=
    [[ $value == --* ]] && dash=-
    _gopt_words "$(sed -nE "s/^  (-[[:alnum:]-]+=?).*/$dash\1/p" <<<"$help")"
    [[ ${COMPREPLY[*]} == *= ]] && compopt -o nospace 2>/dev/null
}

_gopt() {
    local program=${1/#\~\//$HOME/} value=$2 help at=$COMP_CWORD
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null) || return 0

    # Bash splits `-input=x=a.npy` at each `=`. Go back to the start of it.
    while ((at > 1)) && [[ ${COMP_WORDS[at]} == = || ${COMP_WORDS[at - 1]} == = ]]; do
        at=$((at - 1))
    done
    local word=${COMP_WORDS[at]/#--/-} before=${COMP_WORDS[at - 1]/#--/-}
    if ((at < COMP_CWORD)) && [[ $word == -* ]]; then
        _gopt_value "$word"
    elif [[ $before == -* && $help == *$'\n'"  $before="* ]]; then
        _gopt_value "$before"
    elif [[ $word == -* ]]; then
        _gopt_flags
    elif [[ $help == 'usage: gopt '* ]]; then
        _gopt_files onnx gir
    elif [[ $help == 'usage: gopt-engine '* ]] && ((at == 1)); then
        _gopt_words "$(sed -nE 's/^  ([a-z]+) .*/\1/p' <<<"$help")"
    else
        _gopt_files gopt
    fi
    return 0
}

complete -F _gopt gopt gopt-run gopt-engine
