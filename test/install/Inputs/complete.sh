# Reads lines `> WORDS | ...`, and prints each with what the completion script $1 offers.
source "$1"
sed -n 's/^> \(.*\) |.*/\1/p' | while read -ra COMP_WORDS; do
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _gopt "${COMP_WORDS[0]}" "${COMP_WORDS[-1]#=}"
    echo ">" "${COMP_WORDS[@]}" "|" $(printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort)
done
