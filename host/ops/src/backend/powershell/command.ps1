# The user's commands. Each gets a PowerShell of its own, which can be killed with all that it started.
# Its source comes first on its input, so that no command line holds it or limits its length.

$launcher = {
  $env:PLAN_LAUNCHER = $null
  $planIsTest, $env:PLAN_IS_TEST = $env:PLAN_IS_TEST, $null
  $ErrorActionPreference = 'Stop'
  $ProgressPreference = 'SilentlyContinue'
  $planEncoding = $OutputEncoding = [Text.UTF8Encoding]::new($false)
  # This fails where there is no console, and then no code page is in the way either.
  try { [Console]::OutputEncoding = [Console]::InputEncoding = $planEncoding } catch { $null = $_ }
  if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }

  function Send-PlanLine([string]$line, $stream = [Console]::OpenStandardOutput()) {
    $bytes = $planEncoding.GetBytes("$line`n")
    $stream.Write($bytes, 0, $bytes.Length)
  }

  # .NET Framework may put a byte order mark before the length.
  function Read-PlanBlock {
    $reader = [IO.BinaryReader]::new([Console]::OpenStandardInput())
    $length = 0
    while (($byte = $reader.ReadByte()) -ne 10) { if ($byte -le 57) { $length = $length * 10 + $byte - 48 } }
    $source = $reader.ReadBytes($length)
    if ($source.Length -lt $length) { throw 'the command was cut short' }
    [scriptblock]::Create($planEncoding.GetString($source).TrimStart([char]0xfeff))
  }

  function Read-PlanInput {
    $reader = [IO.StreamReader]::new([Console]::OpenStandardInput(), $planEncoding)
    while ($null -ne ($line = $reader.ReadLine())) { $line }
  }

  $global:LASTEXITCODE = 0
  $planLast = $null
  try {
    $planBlock = Read-PlanBlock
    # Strings pass the formatter by, which would wrap them.
    & { if ("$planBlock" -match '\$input\b') { Read-PlanInput | & $planBlock } else { & $planBlock } } |
      ForEach-Object { $planLast = $_; if ($_ -is [string]) { Send-PlanLine $_ } else { $_ } } |
      Out-String -Stream -Width 200 |
      ForEach-Object { Send-PlanLine $_.TrimEnd() }
  } catch {
    Send-PlanLine "$_" ([Console]::OpenStandardError())
    exit 1
  }
  if ($planIsTest -and $planLast -is [bool]) { exit [int](-not $planLast) }
  exit $global:LASTEXITCODE
}

# `$role` is "command", "test", or "validate". After the named arguments come variables and their values.
function Invoke-UserCommand([string]$role, [byte[]]$feed, [string]$folder, [string]$complaint, [string]$draft) {
  $program = [Diagnostics.Process]::GetCurrentProcess().MainModule.FileName
  $start = [Diagnostics.ProcessStartInfo]::new($program, '-NoLogo -NoProfile -NonInteractive -ExecutionPolicy Bypass -Command ". ([scriptblock]::Create($env:PLAN_LAUNCHER))"')
  if ($folder.StartsWith('.')) { $folder = "$env:USERPROFILE/$folder" }
  try { $start.WorkingDirectory = Get-Native $folder } catch { Stop-Script 125 $complaint }
  if (-not [IO.Directory]::Exists($start.WorkingDirectory)) { Stop-Script 125 $complaint }
  $variables = $start.EnvironmentVariables
  for ($at = 0; $at -lt $args.Length; $at += 2) { $variables[$args[$at]] = $args[$at + 1] }
  $variables['PLAN_LAUNCHER'] = "$launcher"
  if ($role -ne 'command') { $variables['PLAN_IS_TEST'] = '1' }
  if ($draft) { $variables['PLAN_NEW_FILE'] = Get-Native $draft }
  $status = Invoke-Supervised $start $feed
  if ($status -ne 0) { Stop-Script $(if ($role -eq 'validate') { 196 } else { $status }) }
}
