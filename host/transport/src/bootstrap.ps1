# Runs the first thing that it is sent. It travels on the command line, of which cmd.exe takes 8,191
# characters.
#
# Before it reads an empty pipe, .NET Framework's console stream waits on the handle, and with the
# pipes of Windows' sshd that wait may never end. A FileStream on the same handle just reads.
$console = $stream = [Console]::OpenStandardInput()
$field = $console.GetType().GetField('_handle', [Reflection.BindingFlags]'NonPublic, Instance')
if ($field -and $field.FieldType.Name -eq 'SafeFileHandle') {
  $stream = [IO.FileStream]::new($field.GetValue($console), [IO.FileAccess]::Read, 1)
}
$stdin = [IO.BinaryReader]::new($stream)
$length = [int][Text.Encoding]::UTF8.GetString($stdin.ReadBytes(11)).Substring(1)
$prelude = $stdin.ReadBytes($length)
if ($prelude.Length -eq $length) { . ([scriptblock]::Create([Text.Encoding]::UTF8.GetString($prelude))) }
