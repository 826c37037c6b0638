# Sent once to each PowerShell, without these comments. It speaks the protocol of prelude.sh, and
# keeps to what Windows PowerShell 5.1 on .NET Framework and PowerShell 7 both have.
#
# bootstrap.ps1 has set $stdin, and the controller $mark. An order is a letter and ten digits: R and
# the length of a request, or K and the process to kill.

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$utf8 = [Text.UTF8Encoding]::new($false)
$stdout = [Console]::OpenStandardOutput()
$stderr = [Console]::OpenStandardError()
$isCore = $PSVersionTable.PSEdition -eq 'Core'
$shell = @{
  Header = [byte[]]::new(11); Reading = $null; Unread = [long]0; Status = 0
  # Files that go when the script ends, and open ones that go when the shell does.
  Litter = [Collections.Generic.List[string]]::new()
  Held = [Collections.Generic.List[IO.FileStream]]::new()
}
# Each read of a pipe blocks a thread of the pool, which is slow to grow.
$null = [Threading.ThreadPool]::SetMinThreads(256, 16)

function Send-Text([string]$text, $stream = $stdout) {
  $bytes = $utf8.GetBytes($text)
  $stream.Write($bytes, 0, $bytes.Length)
}

function Send-Both([string]$message) {
  Send-Text "$mark $message`n"
  Send-Text "$mark $message`n" $stderr
}

function Get-Cause($failure) { $failure.Exception.GetBaseException().Message.Trim() -replace '\s+', ' ' }

function Stop-Script([int]$status, [string]$complaint) {
  if ($complaint) { Send-Text "$complaint`n" $stderr }
  $shell.Status = $status
  throw 'stopped'
}

# A task that ends when an order begins to arrive, or the connection has ended.
function Wait-Order {
  if ($null -eq $shell.Reading) { $shell.Reading = $stdin.BaseStream.ReadAsync($shell.Header, 0, 11) }
  $shell.Reading
}

function Read-Order {
  $count = (Wait-Order).GetAwaiter().GetResult()
  if ($count -eq 0) { return '' }
  $shell.Reading = $null
  $order = $utf8.GetString($shell.Header, 0, $count) + $utf8.GetString($stdin.ReadBytes(11 - $count))
  if ($order.Length -eq 11) { $order } else { '' }
}

function Receive-Upload($stream) {
  $buffer = [byte[]]::new(262144)
  while ($shell.Unread -gt 0) {
    $count = $stdin.Read($buffer, 0, [Math]::Min($shell.Unread, [long]$buffer.Length))
    if ($count -eq 0) { $shell.Unread = [long]0; return }
    $shell.Unread -= $count
    $stream.Write($buffer, 0, $count)
  }
}

function Stop-Tree($process) {
  try {
    if ($isCore) { $process.Kill($true); return }
    $start = [Diagnostics.ProcessStartInfo]::new("$([Environment]::SystemDirectory)\taskkill.exe", "/T /F /PID $($process.Id)")
    Set-Piped $start
    [Diagnostics.Process]::Start($start).WaitForExit()
  } catch {
    Send-Text "$(Get-Cause $_)`n" $stderr
  }
}

function Set-Piped($start) {
  $start.UseShellExecute = $false
  $start.CreateNoWindow = $true
  $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
}

function New-Relay($from, $to) {
  $buffer = [byte[]]::new(131072)
  @{ From = $from; To = $to; Buffer = $buffer; Task = $from.ReadAsync($buffer, 0, $buffer.Length) }
}

function Step-Relay($relay) {
  $count = $relay.Task.GetAwaiter().GetResult()
  $relay.To.Write($relay.Buffer, 0, $count)
  $relay.Task = if ($count) { $relay.From.ReadAsync($relay.Buffer, 0, $relay.Buffer.Length) } else { $null }
}

# A pipe holds less than one buffer, so a few reads bring all that an ended command printed. A daemon
# may hold the pipe open for longer.
function Complete-Relay($relay) {
  foreach ($read in 1..4) { if ($relay.Task -and $relay.Task.Wait(1000)) { Step-Relay $relay } else { break } }
}

# Runs a program that the controller may order to be killed, and gives its exit status.
function Invoke-Supervised($start, [byte[]]$feed) {
  Set-Piped $start
  $process = [Diagnostics.Process]::Start($start)
  Send-Text "$mark pid $($process.Id)`n"
  $pipe = $process.StandardInput.BaseStream
  $feeding = $pipe.WriteAsync($feed, 0, $feed.Length)
  $relays = (New-Relay $process.StandardOutput.BaseStream $stdout), (New-Relay $process.StandardError.BaseStream $stderr)
  $orders = Wait-Order
  while (-not $process.HasExited) {
    $tasks = [Threading.Tasks.Task[]]@(($feeding, $orders, $relays[0].Task, $relays[1].Task) -ne $null)
    $pause = if ($relays[0].Task -or $relays[1].Task) { 100 } else { 5 }
    $null = [Threading.Tasks.Task]::WaitAny($tasks, $pause)
    foreach ($relay in $relays) { if ($relay.Task.IsCompleted) { Step-Relay $relay } }
    if ($feeding.IsCompleted) {
      $feeding = $null
      # A command need not read its input.
      try { $pipe.Close() } catch [IO.IOException] { $null = $_ }
    }
    if ($orders.IsCompleted) {
      $order = Read-Order
      if ($order -eq ('K{0:d10}' -f $process.Id)) { Stop-Tree $process }
      $orders = if ($order) { Wait-Order }
    }
  }
  foreach ($relay in $relays) { Complete-Relay $relay }
  $process.ExitCode
}

function Invoke-Line([string]$line) {
  $words = $line.Split(' ')
  $function = $ExecutionContext.InvokeCommand.GetCommand($words[0], 'Function')
  if (-not $function) { throw 'this is not available on Windows' }
  $arguments = [object[]]::new($words.Length - 1)
  for ($at = 1; $at -lt $words.Length; $at++) {
    $arguments[$at - 1] = [Convert]::FromBase64String($words[$at].Substring(1))
    if ($words[$at][0] -eq 't') { $arguments[$at - 1] = $utf8.GetString($arguments[$at - 1]) }
  }
  $null = & $function @arguments
}

# Its first line is the length of its upload, if it has one.
function Invoke-Script([string[]]$lines) {
  Send-Both begin
  $shell.Status = 0
  if ($lines[0]) {
    $shell.Unread = [long]$lines[0]
    Send-Text "$mark ready`n"
  }
  try {
    for ($at = 1; $at -lt $lines.Length; $at++) { if ($lines[$at]) { Invoke-Line $lines[$at] } }
  } catch {
    if ($shell.Status -eq 0) {
      $shell.Status = 1
      Send-Text "$(Get-Cause $_)`n" $stderr
    }
  }
  if ($shell.Unread) { Receive-Upload ([IO.Stream]::Null) }
  foreach ($file in $shell.Litter) {
    try { [IO.File]::Delete($file) } catch { Send-Text "$(Get-Cause $_)`n" $stderr }
  }
  $shell.Litter.Clear()
  Send-Both "end $($shell.Status)"
}

function Remove-Held {
  foreach ($file in $shell.Held) {
    $file.Dispose()
    # Windows says this of a file that is on its way out already.
    try { [IO.File]::Delete($file.Name) } catch [UnauthorizedAccessException] { $null = $_ }
  }
  $shell.Held.Clear()
}

function Start-Serving {
  try {
    while ($order = Read-Order) {
      if ($order[0] -ne 'R') { continue }
      $length = [int]$order.Substring(1)
      $request = $stdin.ReadBytes($length)
      if ($request.Length -lt $length) { return }
      $parts = $utf8.GetString($request).Split([char]0)
      for ($at = 1; $at -lt $parts.Length; $at++) {
        Invoke-Script $parts[$at].Split([char]10)
        if ($shell.Status -ne 0 -and $parts[0] -eq 'chained') { break }
      }
      Send-Both done
    }
  } finally {
    Remove-Held
  }
}
