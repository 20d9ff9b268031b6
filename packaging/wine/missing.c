/* Two parts of Windows that Wine 8 lacks. They belong to the test set-up, and never to the bundle. */

#include <windows.h>
#include <ntsecapi.h>

/* Wheels written in Rust take their random bytes from this function of bcryptprimitives.dll. */
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}

/* Qt asks the class Windows.UI.ViewManagement.UISettings for the accent colour, and aborts without it.
   A COM object is a pointer to a table of functions. Both tables here begin with the three of IUnknown,
   and the three of IInspectable, which nothing calls. */

static HRESULT WINAPI query_interface(void *self, REFIID wanted, void **found) {
    *found = self;
    return S_OK;
}

static ULONG WINAPI count_references(void *self) { return 1; }

static HRESULT WINAPI get_color_value(void *self, int kind, BYTE *argb) {
    memcpy(argb, (BYTE[]){255, 0, 120, 215}, 4);
    return S_OK;
}

static void *settings_table[] = {query_interface, count_references, count_references, [6] = get_color_value};
static void *settings = settings_table;

static HRESULT WINAPI activate_instance(void *self, void **made) {
    *made = &settings;
    return S_OK;
}

static void *factory_table[] = {query_interface, count_references, count_references, [6] = activate_instance};
static void *factory = factory_table;

__declspec(dllexport) HRESULT WINAPI DllGetActivationFactory(void *name, void **found) {
    *found = &factory;
    return S_OK;
}
