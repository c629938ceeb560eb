<?xml version="1.0"?>
<!-- A logon task sees the user's drive letters, which a service cannot. The server leaves its console, whose window then closes. -->
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>DOMAIN\user</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="User"><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>ymem.exe</Command>
      <Arguments>serve --log %USERPROFILE%\.ymem\data\server.log --no-console</Arguments>
    </Exec>
  </Actions>
</Task>
