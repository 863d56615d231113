#!/bin/sh
# Usage: print_status.sh COMMAND...
# CTest ignores the status of a test that it judges by its output, so this puts the status there.
"$@"
status=$?
printf '\nexit status %s\n' $status
exit $status
