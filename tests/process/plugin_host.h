/* A variable of plugin_host.c, which the plugin uses. */
#ifndef TESTS_PLUGIN_HOST_H
#define TESTS_PLUGIN_HOST_H

extern int host_variable;

#endif
