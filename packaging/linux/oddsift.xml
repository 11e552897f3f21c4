<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-oddsift-project">
    <comment>Oddsift project</comment>
    <icon name="oddsift"/>
    <glob pattern="*.oddsift"/>
  </mime-type>
</mime-info>
