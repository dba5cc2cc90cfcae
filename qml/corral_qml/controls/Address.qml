import QtQuick
import QtQuick.Layouts
import ".."

// A whole address in groups of four. Groups that differ from a look-alike's are marked.
RowLayout {
    id: address

    required property var value
    required property string what

    Layout.fillWidth: true
    spacing: Theme.xs
    Accessible.role: Accessible.StaticText
    Accessible.name: `${what}: ${value.text}`

    Grid {
        Layout.fillWidth: true
        Layout.preferredWidth: 1
        columns: width < 400 ? 6 : 11
        columnSpacing: width < 400 || width > 450 ? Theme.s : 5
        rowSpacing: 2

        Repeater {
            model: address.value.groups

            Plain {
                required property var modelData
                text: modelData.text
                mono: true
                size: 13
                strong: modelData.differs
                font.underline: modelData.differs
                color: modelData.differs ? Theme.danger : Theme.text
                Accessible.ignored: true
            }
        }
    }
    CopyButton {
        value: address.value.text
        what: address.what
    }
}
