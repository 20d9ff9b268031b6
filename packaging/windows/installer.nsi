; Installs for one user, and so needs no administrator. build.py gives the values in capitals.

!if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
  Target amd64-unicode  ; where NSIS has it, since a 64-bit Wine runs nothing else
!else
  Unicode true
!endif
!if "${COMPRESSOR}" == "lzma"
  SetCompressor /SOLID lzma
  SetCompressorDictSize 64  ; MB: enough to see that the two programs are nearly the same
!else
  SetCompressor ${COMPRESSOR}
!endif

!include MUI2.nsh

!define PROGRAM "$INSTDIR\fewshotw.exe"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Fewshot"

Name "Fewshot"
OutFile "${DOWNLOAD}"
InstallDir "$LOCALAPPDATA\Programs\Fewshot"
RequestExecutionLevel user
ManifestDPIAware true

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Deletes the programs. One that is running cannot be deleted, and must keep its libraries.
!macro RemovePrograms
  retry:
  ClearErrors
  Delete "${PROGRAM}"
  Delete "$INSTDIR\fewshot.exe"
  IfErrors 0 removed
    MessageBox MB_RETRYCANCEL "Fewshot is running. Close it, then choose Retry." /SD IDCANCEL IDRETRY retry
    Abort
  removed:
  RMDir /r "$INSTDIR\_internal"
!macroend

!macro RefreshExplorer
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"  ; SHCNE_ASSOCCHANGED
!macroend

Section
  !insertmacro RemovePrograms
  SetOutPath "$INSTDIR"
  File /r "${FROZEN}\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Fewshot.lnk" "${PROGRAM}"

  WriteRegStr HKCU "Software\Classes\.fewshot" "" "Fewshot.Project"
  WriteRegStr HKCU "Software\Classes\Fewshot.Project" "" "Fewshot project"
  WriteRegStr HKCU "Software\Classes\Fewshot.Project\DefaultIcon" "" "${PROGRAM},0"
  WriteRegStr HKCU "Software\Classes\Fewshot.Project\shell\open\command" "" '"${PROGRAM}" open "%1"'

  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Fewshot"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${PROGRAM},0"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  !insertmacro RefreshExplorer
SectionEnd

; Projects, settings and the cache stay.
Section Uninstall
  !insertmacro RemovePrograms
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Fewshot.lnk"
  DeleteRegKey HKCU "Software\Classes\.fewshot"
  DeleteRegKey HKCU "Software\Classes\Fewshot.Project"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro RefreshExplorer
SectionEnd
