import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: step

    required property var vm

    spacing: Theme.m
    Component.onCompleted: create.forceActiveFocus()

    Image {
        Layout.alignment: Qt.AlignHCenter
        source: "image://icon/corral"
        sourceSize: Qt.size(64, 64)
    }
    Paragraph {
        text: "Welcome to Corral"
        size: Theme.amount
        strong: true
        color: Theme.text
        lineHeight: 1
        horizontalAlignment: Text.AlignHCenter
    }
    Paragraph {
        Layout.bottomMargin: Theme.m
        text: "Your agents spend within limits that you set.\nAnything more waits for your yes."
        size: Theme.heading
        horizontalAlignment: Text.AlignHCenter
    }
    Option {
        id: create
        text: "Create new keys"
        explanation: "Takes two minutes, a pen and paper."
        symbol: "key-round"
        primary: true
        onClicked: step.vm.create()
    }
    Option {
        text: "Restore from 24 words"
        explanation: "You have used Corral before."
        symbol: "history"
        onClicked: step.vm.restore()
    }
    Option {
        text: "Join as a second computer"
        explanation: "Watch, deny and freeze from here, without your words."
        symbol: "laptop"
        onClicked: step.vm.join()
    }
    Option {
        visible: Qt.platform.os !== "windows"
        text: "Try the demo"
        explanation: "Scripted agents and play money, in a window of their own."
        symbol: "play"
        enabled: !step.vm.view.busy
        onClicked: step.vm.demo()
    }
    TaskStatus {
        view: step.vm.view
    }
}
