@echo off
rem Double-click to start Oddsift from a source download. The first start sets it up.
setlocal
rem Any Python from 3.8 on can run launch.py. "call" is for pyenv's shims, which are batch files.
set "probe=import sys; sys.exit(sys.version_info < (3, 8))"
for %%P in ("py -3" "python" "python3") do (
    set "python=%%~P"
    call %%~P -c "%probe%" >nul 2>&1 && goto launch
)
echo Oddsift needs Python 3.8 or later. Install it from https://www.python.org/downloads/, then start again.
goto failed

:launch
%python% "%~dp0launch.py" %* || goto failed
exit /b 0

:failed
pause
exit /b 1
