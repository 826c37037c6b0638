# Probes of paths. probe/windows.rs reads what they print: a line for each path, with tabs between
# its fields. No Windows name holds either.
#
# .NET is called directly, since cmdlets expand [ ] in paths and are slow to load. Methods are used
# in place of properties, whose errors PowerShell turns into $null.

function Get-Native([string]$path) { [IO.Path]::GetFullPath($path.Replace('\', '/')) }

# Only "not found" means absent. File.Exists would say the same of what may not be read.
function Get-Kind([string]$path) {
  try {
    $attributes = [int][IO.File]::GetAttributes($path)
  } catch [IO.FileNotFoundException], [IO.DirectoryNotFoundException] {
    return 'absent'
  }
  if (($attributes -band 0x400) -and (Get-LinkTarget $path)) { 'link' }
  elseif ($attributes -band 0x10) { 'directory' }
  else { 'file' }
}

# Nothing for a reparse point that stands for itself, such as a mounted volume or a cloud file.
function Get-LinkTarget([string]$path) {
  $target = [string]@((Get-Item -LiteralPath $path -Force).Target)[0]
  if ($target -notmatch 'Volume\{') { $target -replace '^(\\[\\?]\?\\)?UNC\\', '\\' -replace '^\\[\\?]\?\\', '' }
}

function Get-MountedVolume([string]$path) {
  if ([int][IO.File]::GetAttributes($path) -band 0x400) { @((Get-Item -LiteralPath $path -Force).Target) -match 'Volume\{' }
}

# A directory that is not a way into somewhere else.
function Test-Enterable($entry) { ([int]$entry.get_Attributes() -band 0x410) -eq 0x10 }

function Get-Stamp($entry) {
  $size = if ($entry -is [IO.FileInfo]) { $entry.get_Length() } else { 0 }
  "$size $($entry.get_LastWriteTimeUtc().Ticks)"
}

function Get-Signature([string]$path, [string]$kind) {
  if ($kind -eq 'file') { return Get-Stamp ([IO.FileInfo]::new($path)) }
  if ($kind -eq 'link') { return "0 $([IO.File]::GetLastWriteTimeUtc($path).Ticks)" }
  Get-Stamp ([IO.DirectoryInfo]::new($path))
}

function Send-Failure($failure) { Send-Text "failed`t$(Get-Cause $failure)`n" }

function Send-Identity {
  if (-not $env:USERPROFILE) { throw 'USERPROFILE is not set: is this Windows?' }
  Send-Text $env:USERPROFILE
}

function Send-Stats {
  foreach ($given in $args) {
    try {
      $path = Get-Native $given
      $kind = Get-Kind $path
      if ($kind -eq 'absent') { Send-Text "absent`n"; continue }
      $target = if ($kind -eq 'link') { Get-LinkTarget $path } elseif ($kind -eq 'directory') { Get-MountedVolume $path }
      $word = if ($kind -eq 'file' -and [IO.FileInfo]::new($path).LinkType -eq 'HardLink') { 'linked' } else { $kind }
      Send-Text "$word`t$(Get-Signature $path $kind)`t$target`n"
    } catch { Send-Failure $_ }
  }
}

# Others may go on writing, as a service does to its log.
function Open-Shared([string]$path) { [IO.FileStream]::new($path, 'Open', 'Read', 'ReadWrite, Delete') }

# The Create methods give an implementation that FIPS mode allows.
function Get-Hash($stream, [string]$algorithm) {
  $hasher = ("Security.Cryptography.$algorithm" -as [type])::Create()
  try {
    [BitConverter]::ToString($hasher.ComputeHash([IO.Stream]$stream)).Replace('-', '').ToLowerInvariant()
  } finally { $hasher.Dispose(); $stream.Dispose() }
}

function Send-Hash([string]$given, [string]$algorithm) { Send-Text (Get-Hash (Open-Shared (Get-Native $given)) $algorithm) }

function Send-Digests {
  foreach ($given in $args) {
    try { Send-Text "hash`t$(Get-Hash (Open-Shared (Get-Native $given)) SHA256)`n" } catch { Send-Failure $_ }
  }
}

function Send-File([string]$given, [long]$limit = [long]::MaxValue) {
  $stream = Open-Shared (Get-Native $given)
  try {
    $buffer = [byte[]]::new(65536)
    while ($limit -gt 0 -and ($count = $stream.Read($buffer, 0, $buffer.Length))) {
      $stdout.Write($buffer, 0, $count)
      $limit -= $count
    }
  } finally { $stream.Dispose() }
}

function Send-Children {
  foreach ($given in $args) {
    try {
      $names = foreach ($entry in [IO.DirectoryInfo]::new((Get-Native $given)).GetFileSystemInfos()) { $entry.Name }
      Send-Text "all`t$($names -join "`t")`n"
    } catch { Send-Failure $_ }
  }
}

# Everything below a directory, with its path from there. .NET Framework's own search follows links.
function Get-Tree([string]$path, [int]$most = [int]::MaxValue) {
  $waiting = [Collections.Generic.Queue[string]]::new([string[]]@(''))
  while ($waiting.Count -and $most -gt 0) {
    $prefix = $waiting.Dequeue()
    foreach ($entry in [IO.DirectoryInfo]::new((Get-Native "$path/$prefix")).GetFileSystemInfos()) {
      $name = $prefix + $entry.Name
      $most -= $name.Length + 1
      @{ Name = $name; Entry = $entry }
      if (Test-Enterable $entry) { $waiting.Enqueue("$name/") }
    }
  }
}

function Send-Descendants([string]$given, [int]$most) {
  try {
    $names = $(foreach ($found in Get-Tree (Get-Native $given) $most) { $found.Name }) -join "`t"
    Send-Text "$(if ($names.Length + 1 -lt $most) { 'all' } else { 'some' })`t$names`n"
  } catch { Send-Failure $_ }
}

# The times of directories are left out: NTFS updates them in a listing only some while later.
function Get-TreeSignature([string]$path) {
  $lines = foreach ($found in Get-Tree $path) {
    "$($found.Name) $(if (([int]$found.Entry.get_Attributes() -band 0x410) -eq 0) { Get-Stamp $found.Entry })"
  }
  Get-Hash ([IO.MemoryStream]::new($utf8.GetBytes($lines -join "`n"))) SHA256
}

function Send-TreeSignature([string]$given) { Send-Text (Get-TreeSignature (Get-Native $given)) }
