pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// What a program wrote. With `follows`, it keeps to the end until the owner scrolls back.
Rectangle {
    id: output

    property alias text: words.text
    property bool follows: false
    property int maximum: 260

    Layout.fillWidth: true
    visible: text !== ""
    implicitHeight: Math.min(scroll.contentHeight, maximum)
    radius: Theme.controlRadius
    color: Theme.canvas
    border.width: scroll.activeFocus ? 2 : 1
    border.color: scroll.activeFocus ? Theme.accent : Theme.divider

    Scroll {
        id: scroll
        anchors.fill: parent
        padding: 10
        maximum: width
        follows: output.follows
        ringed: false
        Accessible.name: qsTr("Output")
        interactive: contentHeight > height

        Paragraph {
            id: words
            rightPadding: Theme.xl
            mono: true
            size: Theme.small
            color: Theme.text
        }
    }
    CopyButton {
        x: parent.width - width - 10
        y: Theme.xs
        value: output.text
        what: qsTr("output")
    }
}
