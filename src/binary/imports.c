#include "binary/imports.h"

#include <fnmatch.h>

bool imports_include(const struct elf_file *file, const char *pattern)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = symbol.st_shndx == SHN_UNDEF
                               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                               : NULL;

        if (name && !fnmatch(pattern, name, FNM_EXTMATCH))
            return true;
    }
    return false;
}
