pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// A short list of `wording.entry`, each with its own actions.
ColumnLayout {
    id: entries

    property alias items: slots.items
    property bool ours: false  // the texts are Corral's own, and no agent's
    signal acted(string action, string key)

    visible: slots.count > 0
    spacing: Theme.m

    Slots {
        id: slots
        items: []
    }
    Repeater {
        model: slots.count

        ColumnLayout {
            id: row
            required property int index
            readonly property var entry: slots.seen[index]

            spacing: Theme.xs

            Divider {
                Layout.bottomMargin: Theme.s
                visible: row.index > 0
            }
            RowLayout {
                spacing: Theme.s

                Paragraph {
                    visible: true
                    text: row.entry.title
                    color: Theme.text
                    font.weight: Font.Medium
                }
                Badge {
                    text: row.entry.badge
                    tone: row.entry.tone
                }
                Repeater {
                    model: row.entry.actions

                    ActionButton {
                        required property var modelData
                        implicitHeight: 28
                        horizontalPadding: Theme.s
                        flat: true
                        tone: "accent"
                        text: modelData.label
                        dangerous: modelData.value === "Remove"
                        Accessible.name: `${text}: ${row.entry.title}`
                        onClicked: entries.acted(modelData.value, row.entry.key)
                    }
                }
            }
            Prose {
                words: row.entry.text
                verbatim: !entries.ours
                size: 13
            }
            Loader {
                Layout.fillWidth: true
                visible: active
                active: row.entry.output !== ""
                sourceComponent: Output {
                    text: row.entry.output
                    maximum: 120
                }
            }
        }
    }
}
