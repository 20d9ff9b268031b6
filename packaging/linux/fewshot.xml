<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-fewshot">
    <comment>Fewshot project</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="fewshot"/>
    <glob pattern="*.fewshot"/>
  </mime-type>
</mime-info>
