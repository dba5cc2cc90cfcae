import QtQuick

ActionButton {
    id: button

    required property string value
    required property string what

    flat: true
    implicitHeight: 28
    horizontalPadding: 6
    symbol: copied.running ? "check" : "copy"
    tone: copied.running ? "ok" : "muted"
    Accessible.name: qsTr("Copy %1").arg(what)
    onClicked: {
        carrier.selectAll();
        carrier.copy();
        copied.restart();
    }

    TextEdit {
        id: carrier
        visible: false
        textFormat: TextEdit.PlainText
        text: button.value
    }
    Timer {
        id: copied
        interval: 1500
    }
}
