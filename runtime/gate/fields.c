/* Keys are the program's own, but for those of entries. Values come from files, and are escaped. */
#include "runtime/gate/fields.h"

#include "runtime/cli/report.h"

#include <string.h>

void print_field(const char *before, const char *key, const char *value)
{
    printf("%s\"%s\": %s", before, key, value ? "" : "null");
    if (value)
        print_json_string(stdout, value);
}

void print_nodes(const char *key, const char *const *nodes, int count)
{
    printf(", \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_string(stdout, nodes[i]);
    }
    putchar(']');
}

void print_entry(const char *key, const char *value, bool json)
{
    enum { KEY_WIDTH = 12 };
    if (json) {
        print_field("{", "key", key);
        print_field(", ", "value", value);
        putchar('}');
        return;
    }
    print_plain(stdout, key);
    printf("%*s", strlen(key) < KEY_WIDTH ? KEY_WIDTH - (int)strlen(key) : 1, "");
    print_plain(stdout, *value ? value : "(none)");
    putchar('\n');
}
