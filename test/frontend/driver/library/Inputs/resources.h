/* What a process holds besides its heap. */
#include <assert.h>
#include <dirent.h>
#include <stdio.h>
#include <string.h>

static int count_entries(const char *folder)
{
    DIR *entries = opendir(folder);
    assert(entries);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(entries);
    return count;
}

static int count_mapped_files(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    assert(maps);
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strchr(line, '/') != NULL;
    fclose(maps);
    return count;
}

/* Tests run in a folder of their own, with TMPDIR=temporary. */
static int count_resources(void)
{
    return count_entries("/proc/self/fd") + count_entries("temporary") + count_entries(".") +
           count_mapped_files();
}
