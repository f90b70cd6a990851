# Turns a program's --help into its manual page. The variables name, summary and version are given.
#
# The help is a line of usage, and then paragraphs and tables. A row of a table is indented by two
# spaces, and has its description after a gap, or on the next line.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

function enter(title) {
    if (section != title)
        print ".SH " title
    section = title
}

NR == 1 {
    printf ".TH %s 1 \"\" \"gopt %s\"\n", toupper(name), version
    printf ".SH NAME\n%s \\- %s\n", name, summary
    printf ".SH SYNOPSIS\n.B %s\n%s\n", name, escaped(substr($0, length("usage: " name " ") + 1))
    next
}

/^$/ {
    in_paragraph = 0
    next
}

/^   / {
    sub(/^ +/, "")
    print escaped($0)
    next
}

/^  / {
    enter(/^  -/ ? "OPTIONS" : "COMMANDS")
    # A flag is one word. A command is followed by its operands, in capitals.
    match($0, /^  -/ ? "^  [^ ]+ *" : "^  [^ ]+ +([A-Z]+ +)*")
    term = substr($0, 3, RLENGTH - 2)
    description = substr($0, RLENGTH + 1)
    gsub(/ +/, " ", term)
    sub(/ $/, "", term)
    printf ".TP\n\\fB%s\\fR\n", escaped(term)
    if (description != "")
        print escaped(description)
    next
}

{
    if (section == "")
        enter("DESCRIPTION")
    else if (!in_paragraph)
        print ".PP"
    in_paragraph = !/^[A-Z][a-z]+: /  # a list of names stands alone
    print escaped($0)
}

END {
    enter("EXIT STATUS")
    print "0 for success, 1 for bad input or a failed check, and 2 for a wrong command line."
    enter("SEE ALSO")
    count = split("gopt gopt-run gopt-engine", programs)
    for (i = 1; i <= count; i++)
        if (programs[i] != name)
            print ".BR " programs[i] " (1),"
    print "and the manual, which is installed in share/doc/gopt, and is docs in the sources."
}
