pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: talk

    required property var vm
    readonly property var view: vm.view

    spacing: 0

    Slots {
        id: messages
        items: talk.view.messages
    }
    Empty {
        Layout.fillWidth: true
        Layout.fillHeight: true
        visible: messages.count === 0
        symbol: "message-circle"
        title: qsTr("No messages yet")
        text: qsTr("Mail is signed and encrypted. Each message costs a network fee, and who posts when is public.")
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

                Layout.leftMargin: message.ours ? 64 : 0
                Layout.rightMargin: message.ours ? 0 : 64
                padding: Theme.m
                spacing: Theme.xs
                color: message.ours ? Theme.wash(Theme.accent) : Theme.surface

                Words {
                    heading: bubble.message.heading
                    said: bubble.message
                }
            }
        }
    }
    Divider {}
    Composer {
        vm: talk.vm
        label: qsTr("Message")
        action: qsTr("Send")
        placeholder: qsTr("Message. Shift+Enter for a new line.")
        onSent: scroll.atEnd = true
    }
}
