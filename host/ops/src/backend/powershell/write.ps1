# Actions on paths. The statuses are those of action/command.rs.

function Assert-Absent([string]$given) {
  if ((Get-Kind (Get-Native $given)) -ne 'absent') { Stop-Script 197 }
}

function Assert-File([string]$given, [string]$digest) {
  $path = Get-Native $given
  if ((Get-Kind $path) -ne 'file' -or ($digest -and (Get-Hash (Open-Shared $path) SHA256) -ne $digest)) { Stop-Script 197 }
}

function Assert-Link([string]$given, [string]$target) {
  $path = Get-Native $given
  if ((Get-Kind $path) -ne 'link' -or (Get-LinkTarget $path).Replace('/', '\') -cne $target) { Stop-Script 197 }
}

function Assert-Signature([string]$given, [string]$expected) {
  $path = Get-Native $given
  $kind = Get-Kind $path
  if ($kind -eq 'absent') { return }
  $signature = if ($kind -eq 'directory') { Get-TreeSignature $path } else { Get-Signature $path $kind }
  if ($signature -ne $expected) { Stop-Script 197 }
}

function Assert-Hash([string]$given, [string]$algorithm, [string]$expected) {
  $hash = Get-Hash (Open-Shared (Get-Native $given)) $algorithm
  if ($hash -ne $expected) { Stop-Script 195 "its $algorithm is $hash, not $expected" }
}

function New-Directory([string]$given) { [IO.Directory]::CreateDirectory((Get-Native $given)) }

function Set-Touched([string]$given) { [IO.File]::SetLastWriteTimeUtc((Get-Native $given), [DateTime]::UtcNow) }

# Windows neither replaces nor deletes what is marked read-only. Gives whether it was.
function Clear-ReadOnly([string]$path) {
  $attributes = [int][IO.File]::GetAttributes($path)
  $isMarked = ($attributes -band 0x401) -eq 1
  if ($isMarked) { [IO.File]::SetAttributes($path, $attributes -bxor 1) }
  $isMarked
}

function Set-ReadOnly([string]$path) { [IO.File]::SetAttributes($path, [int][IO.File]::GetAttributes($path) -band -129 -bor 1) }

function Get-BackupName([string]$path) {
  $name = "$path.$([DateTime]::UtcNow.ToString("yyyyMMdd'T'HHmmss'Z'", [cultureinfo]::InvariantCulture))"
  while ((Get-Kind $name) -ne 'absent') { $name += '~' }
  $name
}

function Get-Entry([string]$path) {
  if ([int][IO.File]::GetAttributes($path) -band 0x10) { [IO.DirectoryInfo]::new($path) } else { [IO.FileInfo]::new($path) }
}

function Move-Entry([string]$given, [string]$to) { (Get-Entry (Get-Native $given)).MoveTo((Get-Native $to)) }

function Move-Aside([string]$given) { Move-Entry $given (Get-BackupName (Get-Native $given)) }

# A link or a junction goes, and what it leads to stays.
function Remove-Path([string]$given) {
  $path = Get-Native $given
  if ((Get-Kind $path) -eq 'absent') { return }
  $entries = @(Get-Entry $path)
  if (Test-Enterable $entries[0]) { $entries += @(foreach ($found in Get-Tree $path) { $found.Entry }) }
  [Array]::Reverse($entries)
  foreach ($entry in $entries) {
    Clear-ReadOnly $entry.FullName
    $entry.Delete()
  }
}

# A third argument makes it a link to a directory.
function New-Link([string]$given, [string]$target) {
  $path = Get-Native $given
  if (-not $isCore) {
    # New-Item would store another target than it is given. Paths reach cmd.exe as variables, whose
    # content it does not expand again, and no Windows path holds a quote.
    $start = [Diagnostics.ProcessStartInfo]::new("$([Environment]::SystemDirectory)\cmd.exe", "/d /v:off /c mklink $(if ($args) { '/D' }) `"%PLAN_LINK%`" `"%PLAN_TARGET%`"")
    Set-Piped $start
    $start.EnvironmentVariables['PLAN_LINK'] = $path
    $start.EnvironmentVariables['PLAN_TARGET'] = $target.Replace('/', '\')
    $process = [Diagnostics.Process]::Start($start)
    $complaint = $process.StandardError.ReadToEnd()
    $process.WaitForExit()
    if ($process.ExitCode) { Stop-Script 1 $complaint }
    return
  }
  $target = $target.Replace([char]'\', [char]'/').Replace([char]'/', [IO.Path]::DirectorySeparatorChar)
  if ($args) { [IO.Directory]::CreateSymbolicLink($path, $target) } else { [IO.File]::CreateSymbolicLink($path, $target) }
}

# A draft is the new file under its temporary name. It goes when the script ends, unless it is kept.
function Use-Draft([string]$draft) { $shell.Litter.Add((Get-Native $draft)) }

function Save-Draft { $shell.Litter.Clear() }

# A file that does not inherit its folder's permissions passes its own on before any content is there.
function New-Draft([string]$draft, [string]$given) {
  $draft, $path = (Get-Native $draft), (Get-Native $given)
  [IO.FileStream]::new($draft, 'CreateNew', 'Write').Dispose()
  $shell.Litter.Add($draft)
  if ([Environment]::OSVersion.Platform -ne 'Win32NT' -or (Get-Kind $path) -ne 'file') { return }
  $old = [Security.AccessControl.FileSecurity]::new($path, 'Access')
  if (-not $old.AreAccessRulesProtected) { return }
  $new = [Security.AccessControl.FileSecurity]::new()
  $new.SetSecurityDescriptorBinaryForm($old.GetSecurityDescriptorBinaryForm(), 'Access')
  Set-Access $draft $new
}

function Set-Access([string]$path, $access) {
  if ($isCore) { [IO.FileSystemAclExtensions]::SetAccessControl([IO.FileInfo]::new($path), $access) }
  else { [IO.File]::SetAccessControl($path, $access) }
}

# A new file for a secret keeps what its folder allows named users and groups, but not what it allows
# Everyone, Interactive, Authenticated Users, Users or Guests.
function Close-Draft([string]$draft) {
  if ([Environment]::OSVersion.Platform -ne 'Win32NT') { return }
  $draft = Get-Native $draft
  $anyone = 'S-1-1-0', 'S-1-5-4', 'S-1-5-11', 'S-1-5-32-545', 'S-1-5-32-546'
  $new, $wasOpen = [Security.AccessControl.FileSecurity]::new(), $false
  $new.SetAccessRuleProtection($true, $false)
  $old = [Security.AccessControl.FileSecurity]::new($draft, 'Access')
  foreach ($rule in $old.GetAccessRules($true, $true, [Security.Principal.SecurityIdentifier])) {
    if ($rule.AccessControlType -eq 'Allow' -and $anyone -contains $rule.IdentityReference.Value) { $wasOpen = $true; continue }
    $new.AddAccessRule([Security.AccessControl.FileSystemAccessRule]::new($rule.IdentityReference, $rule.FileSystemRights, $rule.AccessControlType))
  }
  if (-not $wasOpen) { return }
  $new.AddAccessRule([Security.AccessControl.FileSystemAccessRule]::new([Security.Principal.WindowsIdentity]::GetCurrent().User, 'FullControl', 'Allow'))
  Set-Access $draft $new
}

function Write-Draft([string]$draft, [byte[]]$content) { [IO.File]::WriteAllBytes((Get-Native $draft), $content) }

# The complaint shows no digest, which would let someone guess a secret.
function Receive-Draft([string]$draft, [string]$digest) {
  $stream = [IO.File]::OpenWrite((Get-Native $draft))
  try { Receive-Upload $stream } finally { $stream.Dispose() }
  if ((Get-Hash (Open-Shared (Get-Native $draft)) SHA256) -ne $digest) { Stop-Script 195 'what arrived is not what was planned' }
}

function Copy-Draft([string]$draft, [string]$given) { [IO.File]::Copy((Get-Native $given), (Get-Native $draft), $true) }

function Sync-Draft([string]$draft) {
  $stream = [IO.File]::OpenWrite((Get-Native $draft))
  try { $stream.Flush($true) } finally { $stream.Dispose() }
}

function Copy-Content([string]$from, $to) {
  $stream = Open-Shared $from
  try {
    $to.Position = 0
    $stream.CopyTo($to)
    $to.SetLength($to.Position)
    $to.Flush($true)
  } finally { $stream.Dispose() }
}

# For a file whose other hard links must change too. The old content is put back if the new does not fit.
function Write-InPlace([string]$draft, [string]$given, [string]$keep) {
  New-Draft "$draft.old" $given
  $draft, $path = (Get-Native $draft), (Get-Native $given)
  $copy = [IO.File]::OpenWrite("$draft.old")
  try { Copy-Content $path $copy } finally { $copy.Dispose() }
  $wasReadOnly = Clear-ReadOnly $path
  try {
    $file = [IO.FileStream]::new($path, 'Open', 'Write', 'Read', 1)
    try { Copy-Content $draft $file } catch {
      $failure = $_
      try { Copy-Content "$draft.old" $file } catch {
        $shell.Litter.Remove("$draft.old")
        Stop-Script 1 "its old content is in $draft.old"
      }
      throw $failure
    } finally { $file.Dispose() }
  } finally {
    if ($wasReadOnly) { Set-ReadOnly $path }
  }
  if ($keep) { [IO.File]::Move("$draft.old", (Get-BackupName $path)) }
}

function Move-Draft([string]$draft, [string]$given) { [IO.File]::Move((Get-Native $draft), (Get-Native $given)) }

# File.Replace keeps the old file's permissions, attributes and streams. It always gets a backup name,
# since without one a failure half way leaves neither file in place.
function Switch-Draft([string]$draft, [string]$given, [string]$keep) {
  $draft, $path = (Get-Native $draft), (Get-Native $given)
  $name = [IO.Path]::GetFileName($path)
  # The name keeps the case that it has on the host.
  foreach ($found in [IO.Directory]::GetFiles([IO.Path]::GetDirectoryName($path), $name)) {
    if ([IO.Path]::GetFileName($found) -eq $name) { $path = $found }
  }
  $backup = if ($keep) { Get-BackupName $path } else { "$draft.old" }
  $wasReadOnly = Clear-ReadOnly $path
  try {
    [IO.File]::Replace($draft, $path, $backup, $true)
    if (-not $keep) { $shell.Litter.Add($backup) }
  } finally {
    if ((Get-Kind $path) -eq 'absent') { [IO.File]::Move($backup, $path) }
    if ($wasReadOnly) { Set-ReadOnly $path }
  }
}
