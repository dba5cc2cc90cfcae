import QtQuick

// A message of the core's, which sets commands in backticks for the sake of the command line.
Paragraph {
    required property string words
    property bool verbatim: false

    text: verbatim ? words : words.replace(/`(corral[^`]*)`/g, (_, command) => qsTr("“%1” (in a terminal)").arg(command)).replace(/`((?:run )?--[^`]*)`/g, "“$1”")
}
