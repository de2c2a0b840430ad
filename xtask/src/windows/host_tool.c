// Runs the Linux program of this executable's own name. The tests under Wine get glslang and
// SPIRV-Tools this way. Its output goes through files, since Wine's pipes are not Linux's.
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

// Absolute paths are on drive Z, which is Linux's root.
static char *linux_word(const WCHAR *word) {
    int size = WideCharToMultiByte(CP_UTF8, 0, word, -1, NULL, 0, NULL, NULL);
    char *text = malloc(size), *drive;
    WideCharToMultiByte(CP_UTF8, 0, word, -1, text, size, NULL, NULL);
    for (char *c = text; (c = strchr(c, '\\'));) *c = '/';
    if ((drive = strstr(text, "Z:/"))) memmove(drive, drive + 2, strlen(drive + 2) + 1);
    return text;
}

static void pass_on(const WCHAR *path, FILE *stream) {
    FILE *file = _wfopen(path, L"rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (int c; (c = fgetc(file)) != EOF;) fputc(c, stream);
    fclose(file);
    DeleteFileW(path);
}

int wmain(int count, WCHAR **words) {
    WCHAR folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH], self[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"out", 0, out);
    GetTempFileNameW(folder, L"err", 0, err);
    GetModuleFileNameW(NULL, self, MAX_PATH);
    *wcsrchr(self, '.') = 0;

    char **command = calloc(count + 7, sizeof(char *)), **next = command;
    *next++ = "sh";
    *next++ = "-c";
    *next++ = "exec >\"$0\" 2>\"$1\"; shift; exec \"$@\"";
    *next++ = linux_word(out);
    *next++ = linux_word(err);
    *next++ = linux_word(wcsrchr(self, '\\') + 1);
    for (int i = 1; i < count; i++) *next++ = linux_word(words[i]);
    int(WINAPI * spawn)(char **, int) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    int status = spawn(command, TRUE);
    pass_on(out, stdout);
    pass_on(err, stderr);
    return status;
}
