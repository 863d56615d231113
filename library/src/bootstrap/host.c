#include "bootstrap/host.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"

host_t host_identify(void) {
  char name[HOST_NAME_MAX + 1] = "";
  char boot_id[64] = "";
  struct stat network = {0};
  gethostname(name, sizeof name - 1);
  int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file >= 0 && read(file, boot_id, sizeof boot_id - 1) < 0) boot_id[0] = '\0';
  if (file >= 0) close(file);
  stat("/proc/thread-self/ns/net", &network);
  return (host_t){digest_add_text(digest_add_text(0, name), boot_id), network.st_ino, getuid()};
}
