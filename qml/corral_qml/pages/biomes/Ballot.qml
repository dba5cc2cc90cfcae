pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// One question: its verdicts as they arrive, their tally, and the report.
Panel {
    id: ballot

    required property var question
    readonly property string summary: question.summary

    onSummaryChanged: if (visible) Accessible.announce(summary)

    ColumnLayout {
        spacing: Theme.xs

        RowLayout {
            Caption {
                text: ballot.question.heading
            }
            Badge {
                text: ballot.question.status
                symbol: ballot.question.symbol
                tone: ballot.question.tone
            }
        }
        Paragraph {
            text: ballot.question.text
            size: Theme.heading
            strong: true
            color: Theme.text
        }
    }
    RowLayout {
        spacing: 3
        Accessible.ignored: true

        Repeater {
            model: voices.count

            Rectangle {
                required property int index
                readonly property var voice: voices.seen[index]

                Layout.fillWidth: true
                implicitHeight: 6
                radius: 3
                color: voice.voted ? Theme.fill(Theme.tone(voice.tone)) : Theme.divider
            }
        }
    }
    Paragraph {
        text: ballot.summary
    }
    Notice {
        text: ballot.question.warnings
    }
    Slots {
        id: voices
        items: ballot.question.voices
    }
    Repeater {
        model: voices.count

        RowLayout {
            id: row
            required property int index
            readonly property var voice: voices.seen[index]

            spacing: Theme.s

            Item {
                Layout.alignment: Qt.AlignTop
                implicitWidth: 92
                implicitHeight: verdict.implicitHeight

                Badge {
                    id: verdict
                    text: row.voice.status
                    symbol: row.voice.symbol
                    tone: row.voice.tone
                }
            }
            Words {
                heading: row.voice.heading
                said: row.voice
            }
        }
    }
    Divider {
        visible: report.visible
    }
    Words {
        id: report
        visible: said.text !== ""
        heading: ballot.question.reporter
        said: ballot.question.report
    }
}
