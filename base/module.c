#include "base/module.h"

#include "base/files/file.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// From a build tree, from the installed library, and from the installed program.
static const char *const PLACES[] = {".", "diffbound", MODULES_FROM_PROGRAM};

// Of the program or shared library that holds this code. The loader gives the program no name.
static bool find_own_file(char path[PATH_MAX]) {
    Dl_info info;
    struct link_map *object = NULL;
    return dladdr1(PLACES, &info, (void **)&object, RTLD_DL_LINKMAP) &&
           realpath(*object->l_name ? object->l_name : "/proc/self/exe", path);
}

static bool open_module(const char *path, const void **table, Error *error) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const Module *module = handle ? dlsym(handle, "diffbound_module") : NULL;
    if (!module)
        return CANNOT_COMPUTE(error, "cannot load %s: %s", path, dlerror());
    if (strcmp(module->version, DIFFBOUND_VERSION) != 0)
        return CANNOT_COMPUTE(error, "%s is of version %s, not " DIFFBOUND_VERSION, path,
                              module->version);
    *table = module->table;
    return true;
}

bool module_load(const char *name, const void **table, Error *error) {
    char folder[PATH_MAX], path[2 * PATH_MAX];
    if (!find_own_file(folder))
        return CANNOT_COMPUTE(error, "cannot find the program's own folder");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        snprintf(path, sizeof path, "%s/%s/diffbound-%s.so", folder, PLACES[i], name);
        if (file_exists(path))
            return open_module(path, table, error);
    }
    return CANNOT_COMPUTE(error, "diffbound-%s.so is in neither %s nor %s/" MODULES_FROM_PROGRAM,
                          name, folder, folder);
}
