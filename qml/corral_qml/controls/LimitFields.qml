import QtQuick
import QtQuick.Layouts
import ".."

// One asset's limit, as typed.
RowLayout {
    id: fields

    required property string symbol
    property alias payment: first.text
    property alias total: second.text
    property alias period: third.text
    signal edited
    signal submitted

    function take(): void {
        first.take();
    }

    spacing: Theme.m

    Field {
        id: first
        label: qsTr("%1 per payment").arg(fields.symbol)
        placeholder: "0"
        onEdited: fields.edited()
        onSubmitted: second.take()
    }
    Field {
        id: second
        label: qsTr("%1 per period").arg(fields.symbol)
        placeholder: "0"
        onEdited: fields.edited()
        onSubmitted: fields.submitted()
    }
    Field {
        id: third
        label: qsTr("Period")
        text: "1 day"
        onEdited: fields.edited()
        onSubmitted: fields.submitted()
    }
}
