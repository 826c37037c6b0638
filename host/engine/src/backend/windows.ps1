# What posix.rs and lock.sh do on other hosts.

function Get-StateFile([string]$base, [string]$folder, [string]$name) {
  if (-not $base) {
    if (-not $env:LOCALAPPDATA) { throw 'LOCALAPPDATA is not set' }
    $base = "$env:LOCALAPPDATA/plan"
  }
  Get-Native "$base/$folder/$name"
}

function Read-Journal([string]$base, [string]$folder) {
  $journal = Get-StateFile $base $folder applied
  if ((Get-Kind $journal) -ne 'absent') { [IO.File]::ReadAllLines($journal) }
}

function Send-State([string]$base, [string]$folder) {
  $directory = Get-StateFile $base $folder .
  if ((Get-Kind $directory) -eq 'absent') { return }
  foreach ($note in [IO.Directory]::GetFiles($directory, 'owed.*')) {
    Send-Text "$([IO.Path]::GetFileName($note)) $([IO.File]::ReadAllText($note).Split([char]10)[0])`n"
  }
  $applied = @(Read-Journal $base $folder)
  if ($applied) { Send-Text "$($applied[-1])`n" }
}

function Send-Progress([string]$base, [string]$folder, [string]$plan) {
  foreach ($line in Read-Journal $base $folder) { if ($line.Contains($plan)) { Send-Text "$line`n" } }
}

function Add-State([string]$base, [string]$folder, [string]$name, [string]$line) {
  [IO.Directory]::CreateDirectory((Get-StateFile $base $folder .))
  [IO.File]::AppendAllText((Get-StateFile $base $folder $name), $line)
}

function Remove-State([string]$base, [string]$folder) {
  foreach ($name in $args) {
    $note = Get-StateFile $base $folder $name
    if ((Get-Kind $note) -ne 'absent') { [IO.File]::Delete($note) }
  }
}

# Whoever holds an entry open, or nothing if it is left over from a machine that lost its power.
function Get-LockHolder([string]$entry) {
  try {
    [IO.FileStream]::new($entry, 'Open', 'Read', 'None').Dispose()
    try { [IO.File]::Delete($entry) } catch [UnauthorizedAccessException] { $null = $_ }
    return ''
  } catch [IO.FileNotFoundException] {
    return ''
  } catch {
    $holder = 'someone'
  }
  try {
    $reader = [IO.StreamReader]::new([IO.FileStream]::new($entry, 'Open', 'Read', 'ReadWrite, Delete'))
    try { $line = $reader.ReadLine() } finally { $reader.Dispose() }
    if ($line) { $holder = $line.Substring(0, [Math]::Min($line.Length, 200)) }
  } catch { $null = $_ }
  "$($entry.Split('.')[-1])`n$holder"
}

# Prints what lock.sh does, but no user, shell, command or entries. Each contender makes an entry of
# its own and then looks for others. Windows deletes an entry when its shell ends, however it does.
function Lock-Host([string]$folder, [string]$run, [string]$holder) {
  if (-not $folder) { $folder = $env:ProgramData }
  $folder = Get-Native $folder
  # Clones of one template share their name, but not their network cards.
  $cards = foreach ($card in [Net.NetworkInformation.NetworkInterface]::GetAllNetworkInterfaces()) { $card.GetPhysicalAddress() }
  Send-Text "$([Environment]::MachineName) $cards`n`n`n"
  $path = [IO.Path]::Combine($folder, "plan-apply.v1.$run.$PID")
  $own = [IO.FileStream]::new($path, 'Create', [IO.FileAccess]::Write, 'Read, Delete', 1, [IO.FileOptions]::DeleteOnClose)
  $shell.Held.Add($own)
  Send-Text "$holder`n" $own
  $own.Flush()
  foreach ($entry in [IO.Directory]::GetFiles($folder, 'plan-apply.v1.*')) {
    if ([IO.Path]::GetFileName($entry).Split('.')[2] -eq $run) { continue }
    if ($other = Get-LockHolder $entry) {
      Remove-Held
      Send-Text "$other`n"
      return
    }
  }
}
