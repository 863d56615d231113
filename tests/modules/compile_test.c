/* Usage: compile_test INCLUDE_FOLDER SOURCE
 * Compiles a kernel with NVRTC or hipRTC, which have no system headers and need no GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SLABSHMEM_HIP
#include <hip/hiprtc.h>
#define RTC(name) hiprtc##name
#define ARCHITECTURE "--gpu-architecture=gfx90a"
#else
#include <nvrtc.h>
#define RTC(name) nvrtc##name
#define ARCHITECTURE "--gpu-architecture=sm_75"
#endif

int main(int argc, char **argv) {
  static char include[4096];
  static char source[4096];
  if (argc != 3) return 2;
  snprintf(include, sizeof include, "-I%s", argv[1]);
  snprintf(source, sizeof source, "#include \"%s\"\n", argv[2]);
  const char *options[] = {ARCHITECTURE, "-std=c++17", "-DSHMEMI_WARN_IN_HEADERS", include};

  RTC(Program) program;
  size_t size = 0;
  if (RTC(CreateProgram)(&program, source, "main.cu", 0, NULL, NULL)) return 1;
  int has_failed = RTC(CompileProgram)(program, sizeof options / sizeof *options, options) != 0;
  RTC(GetProgramLogSize)(program, &size);
  char *log = calloc(size + 1, 1);
  RTC(GetProgramLog)(program, log);
  fputs(log, stderr);
  has_failed |= strstr(log, "warning") != NULL;
  free(log);
  RTC(DestroyProgram)(&program);
  return has_failed;
}
