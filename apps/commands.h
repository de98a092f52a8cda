/* The subcommands. argv[0] is the subcommand's name; each gives the exit status. */
#ifndef HAMLET_APPS_COMMANDS_H
#define HAMLET_APPS_COMMANDS_H

int hm_train_main(int argc, char **argv);
int hm_assess_main(int argc, char **argv);
int hm_vrt_main(int argc, char **argv);
int hm_polygons_main(int argc, char **argv);
int hm_psrm_main(int argc, char **argv);
int hm_info_main(int argc, char **argv);
int hm_doctor_main(int argc, char **argv);

#endif
