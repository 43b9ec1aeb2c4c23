/* The commands. Each takes the words after its name, and gives the exit status. */
#pragma once

#define EXIT_TROUBLE 2

int command_run(char **words);
int command_report(char **words);
int command_export(char **words);
int command_doctor(char **words);
int command_watch(char **words);

/* Prints the last error as one line, and gives EXIT_TROUBLE. */
int complain(void);
