# Facts that are not about files.

function Send-System {
  $arch = if ($env:PROCESSOR_ARCHITEW6432) { $env:PROCESSOR_ARCHITEW6432 } else { $env:PROCESSOR_ARCHITECTURE }
  $version = [Environment]::OSVersion.Version.ToString(3)
  Send-Text "$arch`n$version`n$([Net.Dns]::GetHostName())`n$([Environment]::ProcessorCount)`n"
}

# Neither way needs WMI, which refuses SSH sessions of users who are not administrators.
function Send-Memory {
  if ($isCore) {
    [GC]::Collect(0)
    Send-Text ([GC]::GetGCMemoryInfo().TotalAvailableMemoryBytes)
  } else {
    Add-Type -AssemblyName Microsoft.VisualBasic
    Send-Text ((New-Object Microsoft.VisualBasic.Devices.ComputerInfo).TotalPhysicalMemory)
  }
}

function Send-Addresses {
  foreach ($card in [Net.NetworkInformation.NetworkInterface]::GetAllNetworkInterfaces()) {
    foreach ($own in $card.GetIPProperties().UnicastAddresses) {
      Send-Text "$($own.Address.ToString().Split('%')[0]) $($own.PrefixLength) $($card.Name)`n"
    }
  }
}

function Send-Program([string]$name) {
  $found = @(Get-Command -Name ([WildcardPattern]::Escape($name)) -CommandType Application -ErrorAction Ignore)
  if ($found) { Send-Text $found[0].Path }
}

function Send-Listening([int]$port) {
  Send-Text ([Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties().GetActiveTcpListeners().Port -contains $port)
}
