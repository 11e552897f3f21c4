; The Windows installer, for Inno Setup 6. It installs for one user, and so needs no administrator.
[Setup]
AppId=org.oddsift.app
AppName=Oddsift
AppVersion={#Version}
SourceDir=..\..
DefaultDirName={autopf}\Oddsift
PrivilegesRequired=lowest
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
UninstallDisplayIcon={app}\Oddsift.exe
Compression=lzma2
WizardStyle=modern

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "dist\Oddsift\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Tasks]
Name: desktopicon; Description: "Put Oddsift on the desktop"

[Icons]
Name: "{autoprograms}\Oddsift"; Filename: "{app}\Oddsift.exe"
Name: "{autodesktop}\Oddsift"; Filename: "{app}\Oddsift.exe"; Tasks: desktopicon

[Registry]
Root: HKA; Subkey: "Software\Classes\.oddsift"; ValueType: string; ValueData: "Oddsift.Project"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Oddsift.Project"; ValueType: string; ValueData: "Oddsift project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Oddsift.Project\DefaultIcon"; ValueType: string; ValueData: "{app}\Oddsift.exe,0"
Root: HKA; Subkey: "Software\Classes\Oddsift.Project\shell\open\command"; ValueType: string; ValueData: """{app}\Oddsift.exe"" ""%1"""

[Run]
Filename: "{app}\Oddsift.exe"; Description: "Start Oddsift"; Flags: nowait postinstall skipifsilent
