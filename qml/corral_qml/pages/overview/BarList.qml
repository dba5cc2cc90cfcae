pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// A few of `overview_text.bar`, each leading somewhere.
ColumnLayout {
    id: list

    property alias title: heading.text
    property alias items: slots.items
    property string empty
    property string rest
    default property alias beside: header.data
    signal opened(string key)

    Layout.fillWidth: true
    Layout.preferredWidth: 1
    Layout.alignment: Qt.AlignTop
    spacing: 0

    data: [
        Slots {
            id: slots
            items: []
        },
        RowLayout {
            id: header
            Layout.preferredHeight: 24
            Layout.bottomMargin: Theme.xs

            Plain {
                id: heading
                Layout.fillWidth: true
                strong: true
                Accessible.role: Accessible.Heading
            }
        },
        Repeater {
            model: slots.count

            Line {
                id: row
                required property int index
                readonly property var entry: slots.seen[index]
                readonly property bool explains: entry.more !== "" && (hovered || visualFocus)

                text: entry.label
                Accessible.name: `${list.title}: ${text}, ${entry.value}`
                Accessible.description: entry.more
                onClicked: list.opened(entry.key)
                onExplainsChanged: note.of = explains ? row : note.of === row ? null : note.of

                contentItem: ColumnLayout {
                    spacing: 5

                    RowLayout {
                        spacing: Theme.s

                        Plain {
                            Layout.fillWidth: true
                            text: row.text
                            size: 13
                            Accessible.ignored: true
                        }
                        Icon {
                            visible: name !== ""
                            name: row.entry.tone === "caution" ? "triangle-alert" : ""
                            size: 12
                            color: Theme.caution
                        }
                        Plain {
                            text: row.entry.value
                            size: 13
                            font.weight: Font.Medium
                            color: row.entry.tone === "caution" ? Theme.caution : Theme.text
                            Accessible.ignored: true
                        }
                    }
                    Gauge {
                        Layout.fillWidth: true
                        share: row.entry.share
                        tone: row.entry.tone
                    }
                }
            }
        },
        Paragraph {
            text: slots.count ? "" : list.empty
            size: 13
        },
        Caption {
            id: note
            property var of: null

            Layout.topMargin: Theme.xs
            text: of?.entry.more ?? list.rest
            font.weight: Font.Normal
        }
    ]
}
