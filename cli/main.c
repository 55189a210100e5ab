/* The sparsight command: picks a subcommand. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

static const command *const COMMANDS[] = {&DETECT_COMMAND,
                                          &CLASSIFY_COMMAND,
                                          &SEGMENT_COMMAND,
                                          &EVAL_COMMAND,
                                          &INFO_COMMAND,
                                          &CONVERT_COMMAND,
                                          &IMPORT_COMMAND,
                                          &OCTREE_BUILD_COMMAND,
                                          &OCTREE_MERGE_COMMAND,
                                          &SIMULATE_COMMAND,
                                          &BENCH_COMMAND,
                                          &SELFTEST_COMMAND,
                                          NULL};

static void print_overview(FILE *stream) {
    fputs("Usage: sparsight COMMAND [OPTION]... [INPUT]...\n\nRuns trained point-cloud networks.\n\nCommands:\n",
          stream);
    for (int i = 0; COMMANDS[i]; i++)
        fprintf(stream, "  %-13s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n`sparsight COMMAND --help` describes one; `sparsight --version` gives the version.\n", stream);
}

/* Jansson's parser drops characters, or aborts, if an allocation fails. */
static void *allocate_or_exit(size_t size) {
    void *block = malloc(size);
    if (!block) {
        tell("out of memory");
        exit(EXIT_FAILURE);
    }
    return block;
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate_or_exit, free);
    const char *word = argc > 1 ? argv[1] : "";
    const bool has_two_words = strcmp(word, "octree") == 0 && argc > 2;
    char name[64];
    snprintf(name, sizeof name, has_two_words ? "%s %s" : "%s", word, has_two_words ? argv[2] : "");
    for (int i = 0; COMMANDS[i]; i++)
        if (strcmp(name, COMMANDS[i]->name) == 0)
            return run_command(COMMANDS[i], argc - 1 - has_two_words, argv + 1 + has_two_words);
    word = has_two_words && argv[2][0] == '-' ? argv[2] : name;
    if (strcmp(word, "--version") == 0) {
        puts("sparsight " SPS_VERSION);
        return finish_output(EXIT_SUCCESS);
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview(stdout);
        return finish_output(EXIT_SUCCESS);
    }
    if (*word)
        fprintf(stderr, "sparsight: unknown command %s\n\n", word);
    print_overview(stderr);
    return EXIT_USAGE;
}
