pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    lockedText: qsTr("Unlock to read and write messages.")

    ColumnLayout {
        spacing: 0

        Slots {
            id: messages
            items: tab.view.messages
        }
        Empty {
            Layout.fillWidth: true
            Layout.fillHeight: true
            visible: messages.count === 0
            symbol: "message-circle"
            title: qsTr("No messages yet")
            text: qsTr("A message wakes the agent. It may then spend, within its limits.")
        }
        Scroll {
            id: scroll
            visible: messages.count > 0
            activeFocusOnTab: true
            follows: true
            spacing: Theme.m
            Accessible.name: qsTr("Messages")

            Repeater {
                model: messages.count

                Panel {
                    id: bubble
                    required property int index
                    readonly property var message: messages.seen[index]
                    readonly property bool ours: message.author === "owner"
                    readonly property bool forged: message.author === "forged"

                    Layout.leftMargin: ours ? 64 : 0
                    Layout.rightMargin: ours ? 0 : 64
                    padding: Theme.m
                    spacing: Theme.xs
                    color: ours ? Theme.wash(Theme.accent) : forged ? Theme.wash(Theme.danger) : Theme.surface

                    Caption {
                        text: bubble.message.heading
                        wrapMode: Text.Wrap
                        color: bubble.forged ? Theme.danger : Theme.muted
                    }
                    Paragraph {
                        text: bubble.message.text
                        color: Theme.text
                        clip: true
                    }
                }
            }
        }
        Divider {}
        ColumnLayout {
            Layout.margins: Theme.l
            spacing: Theme.s

            Notice {
                text: tab.view.error ? "" : tab.view.offline
                symbol: "wifi-off"
            }
            TaskStatus {
                view: tab.view
            }
            RowLayout {
                spacing: Theme.s

                Editor {
                    id: editor
                    Layout.preferredHeight: Math.min(contentHeight, 140)
                    label: qsTr("Message")
                    placeholder: qsTr("Message. Shift+Enter for a new line.")
                    text: tab.view.draft
                    submits: true
                    onEdited: text => tab.vm.edit(text)
                    onSubmitted: send.click()

                    Connections {
                        target: tab
                        function onEntered(): void {
                            editor.take();
                        }
                    }
                }
                ActionButton {
                    id: send
                    Layout.alignment: Qt.AlignBottom
                    text: qsTr("Send")
                    symbol: "send"
                    filled: true
                    busy: tab.view.busy
                    enabled: tab.view.draft.trim() !== ""
                    onClicked: {
                        scroll.atEnd = true;
                        tab.vm.send();
                    }
                }
            }
        }
    }
}
