pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// Someone else's text, from `mail_text.words`, under a heading of ours.
ColumnLayout {
    id: words

    required property string heading
    required property var said

    spacing: Theme.xs

    RowLayout {
        spacing: Theme.s

        Caption {
            text: words.heading
            wrapMode: Text.Wrap
        }
        Badge {
            text: words.said.scripted ? qsTr("Scripted") : ""
            symbol: "flask-conical"
        }
    }
    Paragraph {
        text: words.said.text
        color: Theme.text
        clip: true
    }
}
