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
        label: `${fields.symbol} per payment`
        placeholder: "0"
        onEdited: fields.edited()
        onSubmitted: second.take()
    }
    Field {
        id: second
        label: `${fields.symbol} per period`
        placeholder: "0"
        onEdited: fields.edited()
        onSubmitted: fields.submitted()
    }
    Field {
        id: third
        label: "Period"
        text: "1 day"
        onEdited: fields.edited()
        onSubmitted: fields.submitted()
    }
}
