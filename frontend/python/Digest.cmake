# Writes STEM.c, with one hash of the names and contents of the files that STEM.txt lists.
file(READ ${STEM}.txt names)
string(STRIP "${names}" names)
foreach(name ${names})
    file(SHA256 ${name} hash)
    string(APPEND lines "${hash} ${name}\n")
endforeach()
string(SHA256 digest "${lines}")
file(WRITE ${STEM}.c "const char source_digest[] = \"${digest}\";\n")
