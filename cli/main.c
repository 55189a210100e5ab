/* The sparsight command: picks a subcommand. */
#include <stdlib.h>
#include <string.h>

#include "options.h"

static const command *const COMMANDS[] = {&DETECT_COMMAND,  &EVAL_COMMAND,   &INFO_COMMAND,
                                          &CONVERT_COMMAND, &IMPORT_COMMAND, NULL};

static void print_overview(FILE *stream) {
    fputs("Usage: sparsight COMMAND [OPTION]... [INPUT]...\n\nRuns trained point-cloud networks.\n\nCommands:\n",
          stream);
    for (int i = 0; COMMANDS[i]; i++)
        fprintf(stream, "  %-8s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n`sparsight COMMAND --help` describes one; `sparsight --version` gives the version.\n", stream);
}

int main(int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    for (int i = 0; COMMANDS[i]; i++)
        if (strcmp(word, COMMANDS[i]->name) == 0)
            return run_command(COMMANDS[i], argc - 1, argv + 1);
    if (strcmp(word, "--version") == 0) {
        puts("sparsight " SPS_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (*word)
        fprintf(stderr, "sparsight: unknown command %s\n\n", word);
    print_overview(stderr);
    return EXIT_USAGE;
}
