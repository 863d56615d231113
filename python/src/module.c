/* The module slabshmem._core. */
#include "core.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "slabshmem._core", NULL, -1};

PyObject *import_from(const char *module, const char *name) {
  PyObject *imported = PyImport_ImportModule(module);
  PyObject *found = imported ? PyObject_GetAttrString(imported, name) : NULL;
  Py_XDECREF(imported);
  return found;
}

/* It does not declare itself free of the GIL, which guards its state. */
PyMODINIT_FUNC PyInit__core(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (operand_add_to(module) || tensors_add_to(module) || cupy_add_to(module) ||
                 exporter_add_to(module) || copies_add_to(module) || collectives_add_to(module) ||
                 spans_add_to(module) || streams_add_to(module) || reuse_add_to(module) ||
                 raw_collectives_add_to(module) || pool_add_to(module) || routines_add_to(module) ||
                 start_add_to(module) || calls_add_to(module) || failures_add_to(module) ||
                 PyModule_AddStringConstant(module, "VERSION", SLABSHMEM_VERSION) ||
                 PyModule_AddIntConstant(module, "GPU_DEVICE_TYPE", GPU_DEVICE_TYPE)))
    Py_CLEAR(module);
  return module;
}
