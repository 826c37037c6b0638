# shellcheck shell=sh disable=SC2154
# Runs at login, in place of Windows' default shell. Takes $default_shell.
export PATH="$HOME/bin:$PATH" LANG=C.UTF-8 POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
export DOTNET_EnableDiagnostics=0 POWERSHELL_DIAGNOSTICS_OPTOUT=1
export OS=Windows_NT PROCESSOR_ARCHITECTURE=AMD64 USERNAME=tester ProgramData='C:\ProgramData'
export USERPROFILE='C:\Users\tester' LOCALAPPDATA='C:\Users\tester\AppData\Local'
line=$SSH_ORIGINAL_COMMAND
unset SSH_ORIGINAL_COMMAND

# PowerShell has `exec` only on Linux.
[ "$default_shell" = Cmd ] || exec pwsh -NoProfile -Command "Remove-Item function:exec; $line"

[ ${#line} -le 8191 ] || { echo 'The command line is too long.' >&2; exit 1; }
# shellcheck disable=SC2086
case $line in
  *[!A-Za-z0-9\ +/=-]*) echo "cmd.exe might misread this line: $line" >&2 ;;
  'powershell '* | 'pwsh '*) exec $line ;;
  *) printf "'%s' is not recognized as an internal or external command,\r\noperable program or batch file.\r\n" "${line%% *}" >&2 ;;
esac
exit 1
